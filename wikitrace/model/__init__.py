"""What a run did and said: its calls, their failures, and its passages. Every feature reads this."""
