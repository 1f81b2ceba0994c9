class Error(RuntimeError):
    """An element's error, or a pipeline that cannot do what it was asked."""


class BacklogError(Error):
    """Nobody pulls the outputs. The frames were not taken, and the pipeline is unharmed."""


class ArrayError(TypeError, ValueError):
    """An array of a wrong dtype, shape or layout. The pipeline is unharmed."""


class PipelineWarning(UserWarning):
    """An element's warning."""
