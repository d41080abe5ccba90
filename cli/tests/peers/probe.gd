# An autoload for an exported game, in Godot 3 or 4. It mounts $PACKS, and prints a line for each step in $STEPS.
extends Node


func _init():
	for pack in OS.get_environment("PACKS").split("\n", false):
		if not ProjectSettings.load_resource_pack(pack):
			printerr("ERROR: cannot mount ", pack)


func _ready():
	call_deferred("run", OS.get_environment("STEPS").split(" ", false))


func run(steps):
	for step in steps:
		print("probe: ", describe(step))
	get_tree().quit()


func describe(path):
	if path == "main":
		return edition(get_tree().current_scene)
	if not "://" in path:
		path = "res://" + path
	if path.ends_with(".txt"):
		return text(path)
	if not ResourceLoader.exists(path):
		return "gone"
	var resource = load(path)
	if resource is PackedScene:
		var node = resource.call("instantiate" if resource.has_method("instantiate") else "instance")
		var found = edition(node)
		node.free()
		return found
	if resource is GDScript:
		return resource.get_script_constant_map().get("EDITION", "none")
	return resource.get_width() if resource.has_method("get_width") else resource.resource_name


func edition(node):
	return node.edition() if node.has_method("edition") else node.name


func text(path):
	if not ClassDB.class_exists("_File"):
		var exists = ClassDB.call("class_call_static", "FileAccess", "file_exists", path)
		return ClassDB.call("class_call_static", "FileAccess", "get_file_as_string", path) if exists else "gone"
	var file = ClassDB.call("instance", "_File")
	return file.get_as_text() if file.open(path, 1) == OK else "gone"
