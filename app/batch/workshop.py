"""What a run of jobs shares."""

from typing import TYPE_CHECKING

from kinpose.app.progress import Observer
from kinpose.app.refiners import describe_loading
from kinpose.inference.config import ModelConfig

if TYPE_CHECKING:
    from kinpose.inference.model_bundle import ModelBundle


class Workshop:
    """It loads networks only once a job needs them. For use by one thread."""

    def __init__(self, observer: Observer | None = None) -> None:
        self.observer = observer or Observer()
        self._networks: ModelBundle | None = None
        self._settings: ModelConfig | None = None

    def networks(self, settings: ModelConfig) -> ModelBundle:
        if self._networks is None or settings != self._settings:
            for _ in self.observer.track([settings], describe_loading(settings), None):
                from kinpose.inference.model_bundle import ModelBundle

                self._networks, self._settings = ModelBundle(settings), settings
            assert self._networks is not None
            self.observer.tell(f"Running on {self._networks.description}.")
            if self._networks.notice:
                self.observer.tell(self._networks.notice)
        return self._networks
