"""modelDescription.xml, which tells an importer what a unit holds."""

import math
from collections.abc import Sequence
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from rulelang.backends.text import visible
from rulelang.formats.fmu.unit import Unit
from rulelang.formats.fmu.variables import Variable


def description(unit: Unit, variables: Sequence[Variable], identifier: str, comment: str, guid: str) -> bytes:
    root = Element("fmiModelDescription", fmiVersion="2.0", modelName=visible(unit.block.name), guid=guid)
    root.attrib |= {**_described(comment), "generationTool": "rulelang", "variableNamingConvention": "flat"}
    abilities = (
        "canHandleVariableCommunicationStepSize",
        "canNotUseMemoryManagementFunctions",
        "canGetAndSetFMUstate",
        "canSerializeFMUstate",
    )
    simulation = SubElement(root, "CoSimulation", {"modelIdentifier": identifier, **dict.fromkeys(abilities, "true")})
    SubElement(SubElement(simulation, "SourceFiles"), "File", name=f"{identifier}.c")
    if enumerations := [(place, each) for place, each in enumerate(variables) if each.type == "Enumeration"]:
        types = SubElement(root, "TypeDefinitions")
        for _, each in enumerations:
            items = SubElement(SubElement(types, "SimpleType", name=_type_name(each, variables)), "Enumeration")
            for value, label in enumerate(each.labels, 1):
                SubElement(items, "Item", name=label, value=str(value))
    SubElement(SubElement(root, "LogCategories"), "Category", name="logStatusError")
    if unit.block.period:
        SubElement(root, "DefaultExperiment", stepSize=repr(float(unit.block.period)))
    listed = SubElement(root, "ModelVariables")
    for reference, each in enumerate(variables):
        listed.append(_scalar(each, reference, variables))
    root.append(_structure(unit, variables))
    indent(root)
    text: bytes = tostring(root, "UTF-8", xml_declaration=True)
    return text + b"\n"


def _described(text: str) -> dict[str, str]:
    return {"description": visible(text)} if text else {}


def _type_name(variable: Variable, variables: Sequence[Variable]) -> str:
    """No type may have the name of a variable."""
    name = f"{variable.name}_labels"
    while any(each.name == name for each in variables):
        name += "_"
    return name


def _scalar(variable: Variable, reference: int, variables: Sequence[Variable]) -> Element:
    scalar = Element("ScalarVariable", name=variable.name, valueReference=str(reference))
    scalar.attrib |= _described(variable.description)
    scalar.attrib |= {"causality": variable.causality, "variability": variable.variability}
    if variable.causality != "input":
        scalar.set("initial", "calculated" if variable.start is None else "exact")
    typed = SubElement(scalar, variable.type)
    if variable.type == "Enumeration":
        typed.set("declaredType", _type_name(variable, variables))
    if variable.type == "Real":
        ends = zip(("min", "max"), variable.range, strict=True)
        typed.attrib |= {word: repr(float(end)) for word, end in ends if math.isfinite(end)}
    if (start := variable.start) is not None:
        spellings = {"Boolean": "true" if start else "false", "Enumeration": f"{start + 1:.0f}"}
        typed.set("start", spellings.get(variable.type, repr(start)))
    return scalar


def _structure(unit: Unit, variables: Sequence[Variable]) -> Element:
    """It counts the variables from 1, and the inputs come first."""
    structure = Element("ModelStructure")
    if indexes := [str(index) for index, each in enumerate(variables, 1) if each.causality == "output"]:
        outputs, initial = SubElement(structure, "Outputs"), SubElement(structure, "InitialUnknowns")
        for index, port in zip(indexes, unit.block.output_ports, strict=True):
            unknown = SubElement(outputs, "Unknown", index=index)
            if (inputs := unit.inputs_of(port)) is not None:
                unknown.set("dependencies", " ".join(str(place + 1) for place in inputs))
            SubElement(initial, "Unknown", index=index)
    return structure
