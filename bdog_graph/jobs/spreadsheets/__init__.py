"""Tables of questions as people save them, and tables of answers as spreadsheets open them."""
