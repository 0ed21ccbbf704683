"""Blueprint Debate on Graphs (Zheng et al., 2024), and nothing else. Start with `nodes.py`.

nodes.py           the paper's five steps
state.py           what the steps read and write
docket.py          what the moderator has to rule on
disputes.py        the record of what the sides differed on
json_edits.py      the usual way to obtain a turn: the model writes its edits as JSON
replies.py         the shape of those replies
prompting.py       how a prompt becomes a message
answer_formats.py  answers that are an option, or free text
verdict.py         an answer's grounds, the objections to it, and its confidence
seams.py           the four interfaces through which every other feature joins in
"""
