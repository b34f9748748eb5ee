"""`egolog install`."""

from egolog.commands.arguments import ModelArgument
from egolog.wearable.models import install_model


def install(model_file: ModelArgument) -> None:
    """Verify and try a model, and make it the daemon's, without a restart."""
    print(install_model(model_file))
