"""The jupyter-server extension behind the sidebar. docs/sidebar.md describes its routes."""
