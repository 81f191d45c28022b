"""The demo page and the captioning API."""
