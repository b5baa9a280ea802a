"""Results as people read them: in a terminal, a document, a spreadsheet or a browser."""
