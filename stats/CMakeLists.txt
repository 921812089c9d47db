kernelgate_room(stats FOLDERS . OPTIMIZE 3 USES boost_math)
