"""The public surface as plain data. Run as a script, it prints that of whichever release is on the path."""

import inspect
import json
from enum import Enum, EnumType
from typing import get_args

import httpx
import typer


def choices(annotation):
    if isinstance(annotation, EnumType):
        return [member.value for member in annotation]
    return [choice for part in get_args(annotation) for choice in choices(part)]


def commands(command, name):
    """Each command's options by flag, and its arguments by position."""
    if subcommands := getattr(command, "commands", None):
        return {
            key: value for word, sub in subcommands.items() for key, value in commands(sub, f"{name} {word}").items()
        }
    found, position = {}, 0
    for parameter in command.params:
        default = parameter.default.value if isinstance(parameter.default, Enum) else parameter.default
        facts = {"required": parameter.required, "default": default, "repeats": parameter.multiple}
        facts["choices"] = choices(parameter.type_descriptor.annotation)
        if parameter.param_type_name == "argument":
            found[f"argument {(position := position + 1)}"] = facts
        else:
            found |= dict.fromkeys([*parameter.opts, *parameter.secondary_opts], facts)
    return {name: found}


def parameters(function):
    found = {}
    for position, parameter in enumerate(inspect.signature(function).parameters.values()):
        required = parameter.default is parameter.empty
        found[parameter.name] = {"required": required, "default": None if required else repr(parameter.default)}
        if parameter.kind is not parameter.KEYWORD_ONLY:
            found[parameter.name]["position"] = position
    return found


def in_python():
    import app
    import human_eval.cli
    import noc.cli.program
    from human_eval import analysis

    surface = {}
    for name, program in {"noc": noc.cli.program.app, "human-eval": human_eval.cli.app, "noc-app": app.cli}.items():
        surface |= commands(typer.main.get_command(program), name)
    for name in noc.__all__:
        fields = getattr(getattr(noc, name), "model_fields", {})
        surface[f"noc.{name}"] = {field: {"required": about.is_required()} for field, about in fields.items()}
    for name in ("__init__", "describe", "describe_many", "score"):
        surface[f"noc.Captioner.{name}"] = parameters(getattr(noc.Captioner, name))
    surface |= {f"analysis.{name}": parameters(getattr(analysis, name)) for name in analysis.__all__}
    return json.loads(json.dumps(surface, default=str))


def over_http(address):
    surface = {}
    for path, methods in httpx.get(f"{address}/openapi.json", timeout=60).json()["paths"].items():
        for method, route in methods.items():
            given = route.get("parameters", [])
            surface[f"{method.upper()} {path}"] = {one["name"]: {"required": one["required"]} for one in given}
    for name, endpoint in httpx.get(f"{address}/gradio_api/info", timeout=60).json()["named_endpoints"].items():
        if name in ("/describe", "/records"):
            surface[f"gradio_client {name}"] = {
                one["parameter_name"]: {
                    "required": not one["parameter_has_default"],
                    "default": one["parameter_default"],
                    "position": position,
                }
                for position, one in enumerate(endpoint["parameters"])
            }
    return surface


def breaks(released, today):
    """Each way in which a program written against `released` could fail `today`."""
    for name, before in released.items():
        if (after := today.get(name)) is None:
            yield f"{name} is gone"
            continue
        for key in after.keys() | before.keys():
            was, now = before.get(key), after.get(key)
            if now is None:
                yield f"{name} has lost {key}"
            elif now["required"] and not (was and was["required"]):
                yield f"{name} requires {key}"
            elif was:
                if now.get("choices") and not set(was["choices"]) <= set(now["choices"]):
                    yield f"{name} has lost a choice of {key}"
                kept = {"position", "repeats"} if was["required"] else {"position", "repeats", "default"}
                for fact in kept & was.keys():
                    if was[fact] != now.get(fact):
                        yield f"{name} has another {fact} for {key}"


if __name__ == "__main__":
    print(json.dumps(in_python()))
