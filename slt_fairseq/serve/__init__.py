"""Live captions over a WebSocket, and the page that shows them."""
