"""How much input is accepted. docs/limits.md lists these for users."""

MAX_IMAGE_BYTES = 50_000_000
MAX_IMAGE_PIXELS = 120_000_000
MAX_IMAGE_EDGE = 2048  # larger pictures are scaled down to this
MAX_IMAGES = 16  # files in one question
MAX_PAGES = 50  # pictures in one question, once its documents are opened
MAX_FIELDS = 40
MAX_CHOICES = 26
MAX_QUESTION_LENGTH = 100_000  # characters; also for the context and each option
MAX_FILE_LENGTH = 1_000_000  # characters of one graph, decision or prompt
MAX_JSON_DEPTH = 50
MAX_NAME_LENGTH = 200  # of an entity, attribute or relation
MAX_TEXT_LENGTH = 1000  # of an attribute's value or one piece of evidence
MAX_ROUNDS = 20
MAX_DEBATERS = 9
MAX_ENTITIES = 100
MAX_EDITS = 500  # in one decision, or one list of a model's reply
MAX_SAMPLES = 64
MAX_EXAMPLES = 16
MAX_ROW_LENGTH = 100_000_000  # characters of one line of a table, encoded images included
MAX_REQUEST_BYTES = 70_000_000  # of one request to `bdog serve`: the largest image, encoded
MAX_TOOLS = 8
MAX_FINDINGS = 2000  # of one tool on one picture
MAX_CLOSE_UPS = 4  # that a debater may ask for in one turn
MAX_SENT_BYTES = 18_000_000  # of the encoded pictures in one call to a provider
