"""What people read: tables, pages, plots and annotated video."""
