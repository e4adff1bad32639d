"""On PYTHONPATH, this leaves coal without its qhull functions, which fail in Jazzy's build."""

import coal

del coal.BVHModelBase.buildConvexHull, coal.ConvexBase.convexHull
