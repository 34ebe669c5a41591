"""`iggy analyse`"""

import logging

from iggy.cli.features import configured_supplies, feature_matrix
from iggy.cli.options import Overrides, Report, check_output
from iggy.stand_ins import stand_in_lines

log = logging.getLogger(__name__)


def analyse(output: Report, overrides: Overrides = None) -> None:
    """Test how well each feature separates the classes (Table 1, Figure 2)."""
    from iggy.reports.feature_page import FeatureAnalysis
    from iggy.reports.grid import print_grids
    from iggy.reports.page import write_page

    check_output(output, [".html"], [])
    supplies = configured_supplies(overrides)
    settings, data = supplies.settings, supplies.labelled_titles()
    data.require_both_classes()
    names, values = feature_matrix(supplies, data.titles, data.titles)
    analysis = FeatureAnalysis(names, values, data.labels, settings.seed)
    notices = stand_in_lines(supplies.stand_ins())
    subtitle = (
        f"{len(names)} features of the {len(data)} titles of {settings.data.name} "
        f"(features={settings.features.name}, text={settings.text.name})"
    )
    write_page(analysis.page(subtitle, notices), output)
    print_grids([analysis.table_1(notices)])
    log.info("Wrote %s", output)
