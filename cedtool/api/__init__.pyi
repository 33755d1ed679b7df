from .discovery import discover_ced as discover_ced
from .evaluation import evaluate_consistency as evaluate_consistency
from .evaluation import evaluate_events as evaluate_events
from .evaluation import evaluate_overlap as evaluate_overlap
from .extraction import extract as extract
from .inspection import info as info
from .quantization import quantize as quantize
