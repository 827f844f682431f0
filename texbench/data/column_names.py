"""What people call the columns of their sheets."""

_NAMES = {
    "path": "path, file, file name, file path, image, image name, image id, image path, image file, img, name",
    "label": "label, class, diagnosis, category, dx, target, grade, ground truth",
    "patient": "patient, patient id, patient no, patient number, pid, subject, subject id, participant, participant id",
    "case": "case",
    "frame": "frame, frame id",
    "split": "split, set, subset, partition",
    "mask": "mask, mask path, mask file",
}
#: By role, in lower case. The first is texbench's own.
USUAL_TITLES = {
    role: list(dict.fromkeys(name.replace(" ", joint) for name in names.split(", ") for joint in (" ", "_", "-", "")))
    for role, names in _NAMES.items()
}
