"""Generated data with known answers."""

from patternfold.datasets.cells import make_cells as make_cells
from patternfold.datasets.hidden_blocks import make_hidden_blocks as make_hidden_blocks
from patternfold.datasets.label_errors import balanced_label_error as balanced_label_error
from patternfold.datasets.label_errors import label_error as label_error
from patternfold.datasets.low_rank import make_low_rank as make_low_rank
from patternfold.datasets.noise import make_noise as make_noise
from patternfold.datasets.pclusters import make_pclusters as make_pclusters
from patternfold.datasets.points import make_embedding as make_embedding
from patternfold.datasets.points import make_flats as make_flats
from patternfold.datasets.points import make_fractal as make_fractal
from patternfold.datasets.points import make_point_cloud as make_point_cloud
from patternfold.datasets.ratings import make_ratings as make_ratings
from patternfold.datasets.street import make_street_scan as make_street_scan
from patternfold.datasets.trends import make_trends as make_trends
