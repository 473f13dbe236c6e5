"""An MR result as the content of a Measurement Report, TID 1500."""

from collections.abc import Sequence
from typing import cast

from highdicom import sr
from pydicom.sr.coding import Code

from echoapp.clinical.quantities import Measure, Quantity
from echoapp.clinical.structures import Structure
from echoapp.formats.dicom.instances import Edition, uid_of
from echoapp.formats.dicom.seg import STRUCTURE_CODES
from echoapp.formats.dicom.sr_items import Region, container, observation_context, own_code, remarks, unit_code
from echoapp.formats.report.content import Report

_LOINC = {
    (Structure.LV, Measure.EDV): "8821-1",
    (Structure.LV, Measure.ESV): "8823-7",
    (Structure.LV, Measure.EF): "8811-2",
    (Structure.LV, Measure.MASS): "18087-7",
    (Structure.RV, Measure.EDV): "8822-9",
    (Structure.RV, Measure.ESV): "8824-5",
    (Structure.RV, Measure.EF): "8818-7",
}


def mr_content(report: Report, regions: Sequence[Region], edition: Edition) -> sr.ContainerContentItem:
    measurements = [
        sr.Measurement(_code(one, report), one.value, unit_code(one.unit))
        for one in report.result.quantities
        if one.value is not None
    ]
    function = sr.MeasurementsAndQualitativeEvaluations(
        tracking_identifier=sr.TrackingIdentifier(uid_of(edition.key, "function"), "Cardiac function"),
        measurements=measurements or None,
    )
    outlines = [
        sr.PlanarROIMeasurementsAndQualitativeEvaluations(
            tracking_identifier=sr.TrackingIdentifier(uid_of(edition.key, "region", number), region.title),
            referenced_region=sr.ImageRegion("POLYLINE", region.points, region.image),
            finding_sites=[sr.FindingSite(STRUCTURE_CODES[region.structure])],
        )
        for number, region in enumerate(regions)
    ]
    (root,) = sr.MeasurementReport(
        observation_context=observation_context(),
        procedure_reported=Code("241620005", "SCT", "Cardiac MRI"),
        imaging_measurements=[function, *outlines],
    )
    root.ContentSequence.append(container(Code("C0034375", "UMLS", "Qualitative Evaluations"), remarks(report)))
    return cast(sr.ContainerContentItem, root)


def _code(one: Quantity, report: Report) -> Code:
    """The standard codes go to the resting figures that lead, whichever their method."""
    if not report.examination.at_rest:
        return own_code(f"{one.title} ({report.examination.stage})")
    loinc = _LOINC.get((one.structure, one.measure)) if one is report.result.first(one.measure, one.structure) else None
    return Code(loinc, "LN", one.title) if loinc else own_code(one.title)
