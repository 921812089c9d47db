kernelgate_room(stats FOLDERS . OPTIMIZE 2 USES_PRIVATELY boost_math)
