"""`ser serve`: a model behind HTTP and a WebSocket, and its page. It needs the extra `serve`."""
