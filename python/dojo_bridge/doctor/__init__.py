"""`doctor`: playing a scene at random, to describe it and to find what would keep it from being learned."""
