class_name Level
extends Node2D
## The arrow keys steer the boat past the rocks to every buoy.

const REACH := 28.0

@export var speed := 160.0

@onready var _boat: Sprite2D = $Boat
@onready var _start := _boat.position


func _process(delta: float) -> void:
	var heading := Input.get_vector("ui_left", "ui_right", "ui_up", "ui_down")
	if heading:
		_boat.rotation = heading.angle()
		_boat.position = (_boat.position + heading * speed * delta).clamp(Vector2.ZERO, get_viewport_rect().size)
	if _touching("rocks"):
		_boat.position = _start
	for buoy in _touching("buoys"):
		buoy.free()
	if get_tree().get_node_count_in_group("buoys") == 0:
		get_tree().change_scene_to_file("res://title/title.tscn")


func _touching(group: String) -> Array[Node]:
	var is_near := func(thing: Node2D) -> bool: return thing.position.distance_to(_boat.position) < REACH
	return get_tree().get_nodes_in_group(group).filter(is_near)
