from .folder import file_name as file_name
from .notebook import Report as Report
from .single import build_one as build_one
