from django import template

from judgegov.base.ui.charts import Chart

register = template.Library()


@register.inclusion_tag("charts/chart.html", name="chart")
def draw_chart(chart: Chart) -> dict[str, Chart]:
    return {"chart": chart}
