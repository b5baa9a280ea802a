"""The proxy's own headers."""

MODE = "X-Thinkworth-Mode"
SCORE = "X-Thinkworth-Score"
THRESHOLD = "X-Thinkworth-Threshold"
STRATEGY = "X-Thinkworth-Strategy"
STOP = "X-Thinkworth-Stop"
FALLBACK = "X-Thinkworth-Fallback"
DISCARDED_TOKENS = "X-Thinkworth-Discarded-Tokens"
