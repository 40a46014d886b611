"""Balancing a fixture's sides, so that no goal is always the one on the left."""

from robotrial.study.tasks.definition import Definition
from robotrial.study.tasks.task import Task


def exchanged(task: Task, names: tuple[str, str]) -> Task:
    """The task with each of two objects in the other's region."""
    definition = Definition.model_validate(task.definition)
    objects = {item.name: item for item in definition.objects}
    first, second = (objects[name] for name in names)
    for item, other in ((first, second), (second, first)):
        objects[item.name] = item.model_copy(update={"x_m": other.x_m, "y_m": other.y_m})
    changed = definition.model_copy(update={"objects": tuple(objects.values())})
    return task.model_copy(update={"definition": changed.model_dump(mode="json")})
