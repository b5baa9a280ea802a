"""One file for each command. Its typed function serves Python and the command line alike."""
