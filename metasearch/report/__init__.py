"""What people read: terminal summaries, figures, the HTML report and the dashboard."""
