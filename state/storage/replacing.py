"""The guard before a saved state is replaced: all that it holds must be in the new one."""

from antrail.eventlog.common.errors import AntrailError
from antrail.state.storage.checkpoint import Header
from antrail.state.storage.saved_state import SavedState


def require_no_loss(target: SavedState, new: Header, *, is_seeded: bool) -> None:
    """`is_seeded` says whether the new state's archive begins with histories, not with events."""
    old = target.header()
    if old is None:
        if target.checkpoints.damaged:
            raise _refusal(target.path, "a damaged checkpoint, which may have other events")
        return
    # The manifest and the checkpoint differ if the files of two states were mixed.
    for held in filter(None, (old, target.checkpoints.read_header())):
        if not (new.grew_from(held) or new.provenance.includes(held.provenance)):
            raise _refusal(target.path, "a state with events that this one lacks")
    if not new.settings.archive.enabled:
        require_no_archive(target, "archive.enabled is false")
    elif is_seeded and old.archive and not old.archive.seeded and target.has_archive():
        raise _refusal(target.archive_folder.path, "events that this state's archive lacks")


def require_no_archive(saved: SavedState, cause: str) -> None:
    """An archive that is not kept up would be deleted, or would keep erased users."""
    if saved.has_archive():
        raise AntrailError(
            f"The archive in {saved.archive_folder.path} cannot be used: {cause}. Nothing was"
            " changed. Restore that folder from a backup, or move it away to go on without it."
        )


def _refusal(path: str, held: str) -> AntrailError:
    return AntrailError(
        f"{path} holds {held}, so it is not replaced. Go on from the state that is saved there, or"
        " move that folder away."
    )
