"""AWS, HTTP and the file system, with rate limits and cancellation."""
