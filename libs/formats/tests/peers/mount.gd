# Mounts $PACK and prints the MD5 of each path in the file $LIST, as the engine reads it.
extends SceneTree


func _init():
	if ProjectSettings.load_resource_pack(OS.get_environment("PACK")):
		var file = File.new()
		file.open(OS.get_environment("LIST"), File.READ)
		for path in file.get_as_text().split("\n", false):
			print("md5 ", file.get_md5("res://" + path))
		print("scene ", load("res://Start.tscn").instance().name)
	quit()
