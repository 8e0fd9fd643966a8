/** A cache that forgets its oldest entry when it is full. */
export class Recent<Value> {
  private readonly values = new Map<string, Value>();

  constructor(private readonly capacity: number) {}

  get(key: string): Value | undefined {
    return this.values.get(key);
  }

  set(key: string, value: Value): Value {
    for (const oldest of this.values.keys()) {
      if (this.values.size < this.capacity) break;
      this.values.delete(oldest);
    }
    this.values.set(key, value);
    return value;
  }
}
