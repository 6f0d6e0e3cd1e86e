"""What is remembered of one binding: its readings over a window, or a latch."""
