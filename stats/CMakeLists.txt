kernelgate_room(stats FOLDERS . OPTIMIZE 3 USES_PRIVATELY boost_math)
