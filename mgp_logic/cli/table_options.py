"""The options that settle how a table file is read. Their names are the fields of `FileFormat`."""

import click

from mgp_logic.cli.output import option_group

FORMAT_OPTIONS = ("header", "first_row", "separator", "decimal", "row_labels", "sheet")

format_options = option_group(
    click.option("--header", type=int, metavar="LINE", help="The line of a table's names; 0 if it has none."),
    click.option("--first-row", type=int, metavar="LINE", help="The line of a table's first values."),
    click.option("--separator", metavar="CHARACTER", help="What stands between cells, such as ; or tab."),
    click.option("--decimal", metavar="MARK", help="A table's decimal mark: a point or a comma."),
    click.option("--row-labels", is_flag=True, default=None, help="The first column only labels the rows."),
    click.option("--sheet", metavar="NAME", help="The sheet of an Excel workbook."),
)
