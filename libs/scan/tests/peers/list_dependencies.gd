# Prints what the engine says that each file in $FILES depends on. Runs in Godot 3 and 4.
extends SceneTree


func _init():
	for path in OS.get_environment("FILES").split("\n"):
		for dependency in ResourceLoader.get_dependencies("res://" + path):
			print("edge\t", path, "\t", dependency)
	print("done")
	quit()
