"""The ways in which an emulated kernel can fail."""


class BuildError(Exception):
    """g++ rejected the source. The message holds its log."""


class LaunchError(Exception):
    """A card would refuse the grid, the block or the amount of shared memory."""


class KernelError(Exception):
    """A running kernel did something whose outcome on a card is undefined."""
