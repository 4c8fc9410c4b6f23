def back_up(club, node, **options):
    file = club.folder / f"{node.device.home.folder.name}.backup"
    node.backup(file, **options)
    return file


def restored(club, node):
    """From the node's backup, which is made now if it has none."""
    copy, file = club.node(), club.folder / f"{node.device.home.folder.name}.backup"
    copy.restore(file if file.exists() else back_up(club, node), node.backup_key())
    return copy
