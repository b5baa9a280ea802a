"""What turns a request into a reply: HTTP servers, transformers in process, or Ray workers."""
