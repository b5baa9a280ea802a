"""One reader for problem files and reply files, however they were saved."""
