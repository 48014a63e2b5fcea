"""The mixin that renders a result in a terminal and in a notebook."""

from typing import Any

lazy from regrain.display import extraction_summary, html, table_summary, view_models


class Displayable:
    """Implements `__str__` and `_repr_html_` from the view model that `to_view` returns."""

    __slots__ = ()

    def to_view(self) -> Any:
        """Return one of the view models of `regrain.display.view_models`."""
        raise NotImplementedError

    def _build_notebook_view(self) -> Any:
        """Return the view model for `_repr_html_`. Override it to list fewer findings."""
        return self.to_view()

    def __str__(self) -> str:
        view = self.to_view()
        if isinstance(view, view_models.TabularView):
            return table_summary.format_summary(view)
        return extraction_summary.format_summary(view)

    def _repr_html_(self) -> str:
        return html.render_view(self._build_notebook_view())
