"""What the stored cells say: the answer, the verdict, whether a choice carries over, and ranks."""
