"""`termdrive ui`: every session in one full-screen view."""
