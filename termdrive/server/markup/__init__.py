"""Values as HTML for the page. Whatever an agent or a person wrote stays text."""
