"""What the stored cells say: the pick, the verdict, and whether a choice carries over."""
