"""Steps, pages, summaries and refs as text. Nothing here touches the disk."""
