"""The app's charts."""

import altair as alt
import pandas as pd

from workbench import palette
from workbench.places import Profile

_PERCENT = alt.Axis(format="%")
_LESS_THAN = "\ue03c"  # from Unicode's private use area


def _chart_of_names(table: pd.DataFrame, column: str) -> alt.Chart:
    """Start a chart of a table that has users' text in a column.

    In a notebook or a saved page, Altair writes the data into a script element as it is, where
    `</script>` would end it. So `<` travels as another character, and Vega turns it back.
    """
    names = table[column].astype("str").str.replace("<", _LESS_THAN)
    restored = f"replace(datum.{column}, regexp('{_LESS_THAN}', 'g'), '\\x3c')"
    chart: alt.Chart = alt.Chart(table.assign(**{column: names}))
    return chart.transform_calculate(calculate=restored, as_=column)


def accuracies(table: pd.DataFrame, name: str) -> alt.LayerChart:
    """A row per value of the column `name`, with its interval."""
    base = _chart_of_names(table, name).encode(
        alt.Y(f"{name}:N", sort=None, title=None, axis=alt.Axis(labelOverlap=False))
    )
    x = alt.X(
        "low:Q", axis=_PERCENT, scale=alt.Scale(zero=False), title="Accurate, with 95% interval"
    )
    bars = base.mark_rule(color=palette.AFTER, strokeWidth=2).encode(x, x2="high:Q")
    points = base.mark_circle(color=palette.AFTER, size=70, opacity=1).encode(x="accuracy:Q")
    return alt.LayerChart(layer=[bars, points], height=alt.Step(24))


def trade_off(table: pd.DataFrame, threshold: float) -> alt.LayerChart:
    base = alt.Chart(table).encode(
        alt.X("worse:Q", axis=alt.Axis(format=".1%"), title="Worse"),
        alt.Y("better:Q", axis=_PERCENT, title="Better", scale=alt.Scale(zero=False)),
        order="threshold:Q",
        tooltip=[
            alt.Tooltip(f"{name}:Q", format=".1%")
            for name in ("threshold", "accuracy", "better", "worse")
        ],
    )
    nearest = table.iloc[[(table.threshold - threshold).abs().argmin()]]
    chosen = base.properties(data=nearest).mark_point(color=palette.VERDICTS["worse"], size=220)
    apart = table[::4].drop_duplicates("worse", keep="last")
    named = base.properties(data=apart).mark_text(align="left", dx=10, dy=8, color="gray")
    line = base.mark_line(color=palette.AFTER, point=alt.OverlayMarkDef(color=palette.AFTER))
    return alt.LayerChart(
        layer=[line, chosen, named.encode(text=alt.Text("threshold:Q", format=".0%"))]
    )


def calibration(table: pd.DataFrame) -> alt.LayerChart:
    whole = alt.Scale(domain=[0, 1])
    points = (
        alt.Chart(table)
        .mark_circle(color=palette.AFTER)
        .encode(
            alt.X("confidence:Q", axis=_PERCENT, scale=whole, title="Confidence"),
            alt.Y("accuracy:Q", axis=_PERCENT, scale=whole, title="Accurate"),
            alt.Size("venues:Q", title="Pins", scale=alt.Scale(range=[30, 400])),
            tooltip=["venues:Q"],
        )
    )
    ideal = alt.Chart(pd.DataFrame({"confidence": [0, 1], "accuracy": [0, 1]}))
    diagonal = ideal.mark_line(color="gray", strokeDash=[4, 4]).encode(
        x="confidence:Q", y="accuracy:Q"
    )
    return alt.LayerChart(layer=[points, diagonal])


def learning_curve(table: pd.DataFrame) -> alt.LayerChart:
    base = alt.Chart(table).encode(alt.X("labels:Q", title="Training labels"))
    y = alt.Y("low:Q", axis=_PERCENT, scale=alt.Scale(zero=False), title="Accurate")
    band = base.mark_area(color=palette.AFTER, opacity=0.15).encode(y, y2="high:Q")
    line = base.mark_line(color=palette.AFTER, point=alt.OverlayMarkDef(color=palette.AFTER))
    return alt.LayerChart(layer=[band, line.encode(y="accuracy:Q")])


def distances(table: pd.DataFrame) -> alt.Chart:
    pins = ["Before", "Shipped"]
    chart: alt.Chart = (
        alt.Chart(table)
        .mark_line()
        .encode(
            alt.X("distance_m:Q", scale=alt.Scale(type="log"), title="Metres from the venue"),
            alt.Y("share:Q", axis=_PERCENT, title="Pins within"),
            alt.Color(
                "pins:N",
                title=None,
                scale=alt.Scale(domain=pins, range=[palette.BEFORE, palette.AFTER]),
            ),
            alt.StrokeDash(
                "pins:N", title=None, scale=alt.Scale(domain=pins, range=[[5, 4], [1, 0]])
            ),
        )
    )
    return chart


def cells(table: pd.DataFrame) -> alt.LayerChart:
    base = alt.Chart(table).encode(
        alt.X("min_pts:O", title="MinPts", axis=alt.Axis(labelAngle=0)),
        alt.Y("eps_m:O", title="Eps, m"),
    )
    colour = alt.Color("accuracy:Q", legend=None, scale=alt.Scale(scheme="blues", domain=[0, 1]))
    ink = alt.when(alt.datum.accuracy > 0.55).then(alt.value("white")).otherwise(alt.value("black"))
    figures = base.mark_text().encode(text=alt.Text("accuracy:Q", format=".0%"), color=ink)
    return alt.LayerChart(layer=[base.mark_rect().encode(colour), figures], height=340)


def importances(shares: dict[str, float]) -> alt.Chart:
    table = pd.Series(shares).nlargest(14).rename_axis("feature").reset_index(name="share")
    chart: alt.Chart = (
        _chart_of_names(table, "feature")
        .properties(height=340)
        .mark_bar(color=palette.AFTER)
        .encode(
            alt.X("share:Q", axis=_PERCENT, title="Importance"),
            alt.Y(
                "feature:N",
                sort=None,
                title=None,
                axis=alt.Axis(labelOverlap=False, labelLimit=220),
            ),
        )
    )
    return chart


def habits(profile: Profile) -> list[alt.LayerChart]:
    """A venue's hours, weekdays and popularity. The line is all venues', or the smoothed trend."""

    def bars_and_line(
        table: pd.DataFrame, x: alt.X, bars: str, line: str, title: str
    ) -> alt.LayerChart:
        base = alt.Chart(table).encode(x)
        rows = base.mark_bar(color=palette.CHECKIN).encode(
            alt.Y(f"{bars}:Q", title=None, axis=None)
        )
        return alt.LayerChart(
            layer=[rows, base.mark_line(color="gray").encode(y=f"{line}:Q")],
            height=170,
            title=alt.Title(title, fontSize=13),
        )

    hour = alt.X("hour:Q", title=None, scale=alt.Scale(domain=[0, 24], nice=False))
    return [
        bars_and_line(profile.hours, hour, "share", "usual", "Hours"),
        bars_and_line(
            profile.weekdays,
            alt.X("weekday:N", sort=None, title=None),
            "share",
            "usual",
            "Weekdays",
        ),
        bars_and_line(
            profile.popularity, alt.X("start:T", title=None), "counted", "smoothed", "Popularity"
        ),
    ]
