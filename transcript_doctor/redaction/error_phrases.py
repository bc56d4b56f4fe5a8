"""The phrases that stay in the message of a failed request, because the rules tell its cause from them.

They follow the patterns in `lint/request/causes.py`, but hold no wildcard, since a server's complaint may quote the
conversation.
"""

_PHRASES = (
    # The HTTP status, and the item that the server points to.
    r"^(?:API Error: )?[45]\d\d\b|\b(?:status|code|http)[ :]{1,2}[45]\d\d\b",
    r"\b(?:messages|input|contents|tools)(?:\.\d{1,5}|\[\d{1,5}\])(?:(?:\.content|\.output)(?:\.\d{1,3}|\[\d{1,3}\]))?"
    r"(?:\.(?:name\b|id\b|call_id|arguments|image_url))?",
    r"call_?id|tool_use[._]id|(?:tool|function|call)[ _]?name|array too long|string[ _]too[ _]long",
    r"(?:string|property_name)_above_max_length",
    # The size of the request.
    r"(?:prompt|input|request|payload|entity|body|conversation)(?: is| was)?[ _]too[ _](?:long|large)",
    r"context[ _](?:length|window|limit|size)|token count|too many (?:tokens|images)|too much media|image exceeds",
    r"maximum prompt length|range of input length|exceeds",
    # A content filter, or the model's name.
    r"usage polic|content[ _](?:filter|polic|management)|invalid_prompt|cyber_policy|prohibited_content",
    r"request blocked|inappropriate content|data_?inspection_?failed",
    r"(?:unknown|invalid|unsupported|no such)[ _]model|model_not_(?:found|supported)|issue with the selected model",
    r"not_found_error|\bmodels?\b|not found|does not exist|not supported|not available",
    # The account or the settings, for which the session is not to blame.
    r"credit|billing|balance|quota|(?:usage|rate|spend)[ _]limit|extra usage|api[ _]key|/login|authenticat",
    r"unauthorized|subscription|overloaded|unsupported[ _](?:parameter|value)|invalid schema for function",
    r"max_(?:output_|completion_)?tokens|budget_tokens|\btemperature\b",
    # Any other refusal, or a broken connection.
    r"invalid_request|invalid_argument|invalid_encrypted_content|bad[ _]?request|validation_?exception",
    r"econnreset|epipe|connection (?:dropped|reset|closed|error)|socket (?:hang up|connection was closed)",
    r"stream[ _]disconnected|other side closed|^terminated$|timed out",
)
ERROR_PHRASES = f"(?i:{'|'.join(_PHRASES)})"
