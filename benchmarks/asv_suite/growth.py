"""Jobs that must grow in proportion, each at its size and at ten times that."""

from benchmarks.growth import JOBS

_BY_NAME = {each.__name__: each for each in JOBS}


class Growth:
    params = (list(_BY_NAME), (1, 10))
    param_names = ("job", "times")

    def setup(self, name: str, times: int) -> None:
        self.job = _BY_NAME[name](times * JOBS[_BY_NAME[name]])

    def time_job(self, name: str, times: int) -> None:
        self.job()
