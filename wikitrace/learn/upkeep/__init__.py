"""What follows a compile: crediting pages with their uses, moving them by their records, and tidying."""
