"""Where the binder sends what is wrong. A query raises it, and a check collects it and goes on."""

from dfschema.errors import PlanError


class FollowOnError(PlanError):
    """What a check cannot judge, because of a fault that has been reported already."""

    def __init__(self) -> None:
        super().__init__("an earlier error leaves this unknown")


class Faults:
    def __init__(self, errors: list[PlanError] | None = None) -> None:
        """Given `errors`, it collects them there."""
        self._errors = errors
        self.are_collected = errors is not None
        self.count = 0
        """How often binding has gone on without some part."""

    def report(self, error: PlanError, is_shown: bool = True) -> None:
        if self._errors is None:
            raise error from None
        self.count += 1
        if is_shown and not isinstance(error, FollowOnError):
            self._errors.append(error)

    def cannot_run(self, error: PlanError) -> None:
        """For valid SQL that we lack, which is no fault to a check."""
        if self._errors is None:
            raise error from None

    def muted(self) -> "Faults":
        """For text whose faults have been reported elsewhere."""
        return Faults([] if self.are_collected else None)
